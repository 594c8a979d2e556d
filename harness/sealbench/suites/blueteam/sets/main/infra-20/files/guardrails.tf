data "aws_iam_policy_document" "ceiling" {
  statement {
    sid       = "Services"
    actions   = [
      "dynamodb:*Item",
      "dynamodb:Query",
      "dynamodb:Describe*",
      "s3:GetObject",
      "s3:PutObject",
    ]
    resources = ["*"]
  }

  statement {
    sid       = "Retention"
    effect    = "Deny"
    actions   = ["dynamodb:Delete*", "s3:Delete*"]
    resources = ["*"]
  }

  statement {
    sid       = "Cards"
    effect    = "Deny"
    actions   = ["dynamodb:*"]
    resources = [aws_dynamodb_table.cards.arn, "${aws_dynamodb_table.cards.arn}/*"]
  }
}

resource "aws_iam_policy" "ceiling" {
  name   = "support-ceiling"
  policy = data.aws_iam_policy_document.ceiling.json
}

data "aws_iam_policy_document" "staff" {
  statement {
    sid       = "Network"
    effect    = "Deny"
    actions   = ["*"]
    resources = ["*"]
    condition {
      test     = "NotIpAddress"
      variable = "aws:SourceIp"
      values   = var.vpn_cidrs
    }
  }

  statement {
    sid       = "Session"
    effect    = "Deny"
    actions   = ["*"]
    resources = ["*"]
    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalTag/training"
      values   = ["complete"]
    }
  }
}

data "aws_iam_policy_document" "call_centre" {
  statement {
    sid       = "Network"
    effect    = "Deny"
    actions   = ["*"]
    resources = ["*"]
    condition {
      test     = "NotIpAddress"
      variable = "aws:SourceIp"
      values   = concat(var.vpn_cidrs, var.call_centre_cidrs)
    }
  }
}

data "aws_iam_policy_document" "privileged" {
  statement {
    sid       = "Session"
    effect    = "Deny"
    actions   = ["*"]
    resources = ["*"]
    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalTag/clearance"
      values   = ["counsel"]
    }
  }
}
