locals {
  record_read  = ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"]
  record_write = ["dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:Batch*"]
  ticket_parts = ["????????/thread.json", "*/files/*"]
}

data "aws_iam_policy_document" "lookup" {
  statement {
    sid       = "FindRecords"
    actions   = local.record_read
    resources = ["${aws_dynamodb_table.customers.arn}*"]
  }

  statement {
    sid       = "Macros"
    actions   = ["s3:*"]
    resources = ["${aws_s3_bucket.tickets.arn}/macros/*"]
  }
}

data "aws_iam_policy_document" "amend" {
  statement {
    sid       = "WriteRecords"
    actions   = local.record_write
    resources = [aws_dynamodb_table.customers.arn]
  }
}

data "aws_iam_policy_document" "tickets" {
  statement {
    sid       = "ReadTickets"
    actions   = ["s3:GetObject"]
    resources = [for part in local.ticket_parts : "${aws_s3_bucket.tickets.arn}/tickets/${part}"]
  }
}

data "aws_iam_policy_document" "advice" {
  statement {
    sid       = "CounselThreads"
    actions   = ["s3:GetObject", "s3:PutObject"]
    resources = ["${aws_s3_bucket.tickets.arn}/tickets/*/counsel/thread.json"]
  }
}

data "aws_iam_policy_document" "reports" {
  statement {
    sid       = "Reports"
    actions   = ["dynamodb:Scan", "dynamodb:PartiQL*", "dynamodb:ExportTableToPointInTime"]
    resources = ["*"]
  }
}

data "aws_iam_policy_document" "sync" {
  statement {
    sid       = "Checkpoints"
    actions   = ["dynamodb:DescribeTable"]
    resources = [aws_dynamodb_table.customers.arn]
  }
}
