locals {
  own_prefix = "projects/&{aws:PrincipalTag/project}"
}

data "aws_iam_policy_document" "researcher" {
  statement {
    sid       = "ProjectObjects"
    actions   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    resources = ["${aws_s3_bucket.research.arn}/${local.own_prefix}/*"]
  }

  statement {
    sid       = "ProjectListing"
    actions   = ["s3:ListBucket"]
    resources = [aws_s3_bucket.research.arn]

    condition {
      test     = "StringLike"
      variable = "s3:prefix"
      values   = ["${local.own_prefix}/*"]
    }
  }

  statement {
    sid       = "Reference"
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.research.arn}/reference/*"]
  }

  statement {
    sid         = "StorageOnly"
    effect      = "Deny"
    not_actions = ["s3:*"]
    resources   = ["*"]
  }
}

resource "aws_iam_policy" "researcher" {
  name   = "researcher"
  path   = "/research/"
  policy = data.aws_iam_policy_document.researcher.json
}
