resource "aws_sns_topic" "approved" {
  name = "refund-approved"
}

resource "aws_sns_topic_subscription" "refunds" {
  topic_arn = aws_sns_topic.approved.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.refunds.arn
}

data "aws_iam_policy_document" "approved" {
  statement {
    sid       = "Approvals"
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.approved.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:PrincipalAccount"
      values   = local.own_ids
    }
    condition {
      test     = "ArnLike"
      variable = "aws:PrincipalArn"
      values   = ["arn:aws:iam::${local.accounts.payments.id}:role/approvals"]
    }
  }

  statement {
    sid       = "Batches"
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.approved.arn]
    principals {
      type        = "Service"
      identifiers = ["s3.amazonaws.com"]
    }
    condition {
      test     = "ArnLike"
      variable = "aws:SourceArn"
      values   = ["arn:aws:s3:::example-refund-batches-*"]
    }
  }

  statement {
    sid       = "Followers"
    actions   = ["sns:Subscribe", "sns:GetTopicAttributes"]
    resources = [aws_sns_topic.approved.arn]
    principals {
      type        = "AWS"
      identifiers = local.live_ids
    }
  }

  statement {
    sid       = "Subscriptions"
    effect    = "Deny"
    actions   = ["sns:Subscribe"]
    resources = [aws_sns_topic.approved.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "StringNotEquals"
      variable = "sns:Endpoint"
      values   = [aws_sqs_queue.refunds.arn]
    }
  }

  statement {
    sid       = "Perimeter"
    effect    = "Deny"
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.approved.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalAccount"
      values   = local.own_ids
    }
    condition {
      test     = "BoolIfExists"
      variable = "aws:PrincipalIsAWSService"
      values   = ["false"]
    }
  }
}

resource "aws_sns_topic_policy" "approved" {
  arn    = aws_sns_topic.approved.arn
  policy = data.aws_iam_policy_document.approved.json
}
