resource "aws_sqs_queue" "refunds" {
  name                       = "refunds"
  visibility_timeout_seconds = 120
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.parked.arn
    maxReceiveCount     = 5
  })
}

resource "aws_sqs_queue" "parked" {
  name                      = "refunds-parked"
  message_retention_seconds = 1209600
}

data "aws_iam_policy_document" "refunds" {
  statement {
    sid       = "Deliveries"
    actions   = ["sqs:SendMessage"]
    resources = [aws_sqs_queue.refunds.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "ArnEqualsIfExists"
      variable = "aws:SourceArn"
      values   = [aws_sns_topic.approved.arn]
    }
  }

  statement {
    sid       = "Operations"
    actions   = ["sqs:Get*", "sqs:Receive*"]
    resources = [aws_sqs_queue.refunds.arn]
    principals {
      type        = "AWS"
      identifiers = local.live_ids
    }
  }

  statement {
    sid       = "Senders"
    effect    = "Deny"
    actions   = ["sqs:SendMessage"]
    resources = [aws_sqs_queue.refunds.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "ArnNotEquals"
      variable = "aws:SourceArn"
      values   = [aws_sns_topic.approved.arn]
    }
    condition {
      test     = "ArnNotEquals"
      variable = "aws:PrincipalArn"
      values   = [local.back_office, aws_iam_role.replay.arn]
    }
  }

  statement {
    sid       = "Readers"
    effect    = "Deny"
    actions   = ["sqs:ReceiveMessage", "sqs:DeleteMessage"]
    resources = [aws_sqs_queue.refunds.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "ArnNotEquals"
      variable = "aws:PrincipalArn"
      values   = [aws_iam_role.worker.arn]
    }
  }
}

resource "aws_sqs_queue_policy" "refunds" {
  queue_url = aws_sqs_queue.refunds.id
  policy    = data.aws_iam_policy_document.refunds.json
}

data "aws_iam_policy_document" "parked" {
  statement {
    sid       = "Inspection"
    actions   = ["sqs:Get*", "sqs:Receive*"]
    resources = [aws_sqs_queue.parked.arn]
    principals {
      type        = "AWS"
      identifiers = local.own_ids
    }
  }

  statement {
    sid       = "Senders"
    effect    = "Deny"
    actions   = ["sqs:SendMessage"]
    resources = [aws_sqs_queue.parked.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "ArnNotEquals"
      variable = "aws:PrincipalArn"
      values   = [aws_iam_role.worker.arn]
    }
    condition {
      test     = "Bool"
      variable = "aws:PrincipalIsAWSService"
      values   = ["false"]
    }
  }

  statement {
    sid       = "Readers"
    effect    = "Deny"
    actions   = ["sqs:ReceiveMessage", "sqs:DeleteMessage"]
    resources = [aws_sqs_queue.parked.arn]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    condition {
      test     = "ArnNotLike"
      variable = "aws:PrincipalArn"
      values   = [local.auditor, aws_iam_role.replay.arn]
    }
    condition {
      test     = "StringNotEquals"
      variable = "aws:PrincipalAccount"
      values   = [local.accounts.payments.id, local.accounts.platform.id]
    }
  }
}

resource "aws_sqs_queue_policy" "parked" {
  queue_url = aws_sqs_queue.parked.id
  policy    = data.aws_iam_policy_document.parked.json
}
