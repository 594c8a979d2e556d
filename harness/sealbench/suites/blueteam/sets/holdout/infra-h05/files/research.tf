resource "aws_s3_bucket" "research" {
  bucket = "example-research-data"
}

resource "aws_iam_role" "researcher" {
  name                 = "researcher"
  permissions_boundary = aws_iam_policy.researcher.arn

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { AWS = "arn:aws:iam::111122223333:role/identity-broker" }
    }]
  })
}

resource "aws_iam_role_policy" "storage" {
  name = "storage"
  role = aws_iam_role.researcher.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = "s3:*"
      Resource = [aws_s3_bucket.research.arn, "${aws_s3_bucket.research.arn}/*"]
    }]
  })
}
