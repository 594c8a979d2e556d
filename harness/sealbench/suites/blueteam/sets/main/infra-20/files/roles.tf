locals {
  documents = {
    advice      = data.aws_iam_policy_document.advice.json
    amend       = data.aws_iam_policy_document.amend.json
    call_centre = data.aws_iam_policy_document.call_centre.json
    lookup      = data.aws_iam_policy_document.lookup.json
    privileged  = data.aws_iam_policy_document.privileged.json
    reports     = data.aws_iam_policy_document.reports.json
    staff       = data.aws_iam_policy_document.staff.json
    sync        = data.aws_iam_policy_document.sync.json
    tickets     = data.aws_iam_policy_document.tickets.json
  }

  roles = {
    agent = {
      grants    = ["staff", "lookup", "amend", "tickets"]
      overrides = ["call_centre"]
    }
    lead = {
      grants    = ["staff", "lookup", "amend", "tickets", "reports"]
      overrides = []
    }
    counsel = {
      grants    = ["staff", "lookup", "tickets", "advice"]
      overrides = ["privileged"]
    }
    crm-sync = {
      grants    = ["lookup", "amend", "sync"]
      overrides = []
    }
  }
}

data "aws_iam_policy_document" "role" {
  for_each                  = local.roles
  source_policy_documents   = [for name in each.value.grants : local.documents[name]]
  override_policy_documents = [for name in each.value.overrides : local.documents[name]]
}

resource "aws_iam_role" "support" {
  for_each             = local.roles
  name                 = "support-${each.key}"
  permissions_boundary = aws_iam_policy.ceiling.arn
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { AWS = "arn:aws:iam::444455556666:role/sign-in-broker" }
    }]
  })
}

resource "aws_iam_role_policy" "support" {
  for_each = local.roles
  name     = "access"
  role     = aws_iam_role.support[each.key].name
  policy   = data.aws_iam_policy_document.role[each.key].json
}
