resource "aws_iam_role" "publisher" {
  name = "artifact-publisher"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "codebuild.amazonaws.com" }
      Condition = {
        ArnEquals = {
          "aws:SourceArn" = "arn:aws:codebuild:eu-west-1:${local.account_id}:project/release"
        }
      }
    }]
  })
}

resource "aws_iam_role_policy" "publisher" {
  role = aws_iam_role.publisher.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = ["s3:PutObject", "s3:AbortMultipartUpload"]
        Resource = "${aws_s3_bucket.artifacts.arn}/releases/*"
      },
      {
        Effect    = "Deny"
        NotAction = ["s3:PutObject", "s3:AbortMultipartUpload", "s3:Get*", "s3:List*", "logs:*"]
        Resource  = "*"
      },
    ]
  })
}
