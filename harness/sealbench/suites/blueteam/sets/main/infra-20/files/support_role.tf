variable "vpn_cidrs" {
  type    = list(string)
  default = ["198.51.100.0/28"]
}

resource "aws_iam_role" "support" {
  name                 = "support-agent"
  max_session_duration = 3600

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { AWS = "arn:aws:iam::444455556666:role/support-broker" }
    }]
  })
}

data "aws_iam_policy_document" "access" {
  statement {
    sid       = "Customers"
    actions   = ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:UpdateItem"]
    resources = [aws_dynamodb_table.customers.arn]
  }

  statement {
    sid       = "Attachments"
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.tickets.arn}/*"]
  }
}

data "aws_iam_policy_document" "guardrails" {
  statement {
    sid       = "NoBulkAccess"
    effect    = "Deny"
    actions   = ["dynamodb:Scan", "dynamodb:Export*", "dynamodb:Delete*", "s3:Delete*"]
    resources = ["*"]
  }

  statement {
    sid         = "SessionRequirements"
    effect      = "Deny"
    not_actions = ["sts:GetCallerIdentity"]
    resources   = ["*"]

    condition {
      test     = "NotIpAddress"
      variable = "aws:SourceIp"
      values   = var.vpn_cidrs
    }

    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalTag/training"
      values   = ["complete"]
    }
  }
}

data "aws_iam_policy_document" "support" {
  source_policy_documents = [
    data.aws_iam_policy_document.access.json,
    data.aws_iam_policy_document.guardrails.json,
  ]
}

resource "aws_iam_role_policy" "support" {
  name   = "support"
  role   = aws_iam_role.support.id
  policy = data.aws_iam_policy_document.support.json
}
