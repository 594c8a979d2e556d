locals {
  accounts = {
    payments = { id = "111122223333", kind = "own", stage = "live" }
    finance  = { id = "444455556666", kind = "own", stage = "live" }
    platform = { id = "777788889999", kind = "own", stage = "live" }
    sandbox  = { id = "123456789012", kind = "own", stage = "test" }
    helpdesk = { id = "555555555555", kind = "supplier", stage = "live" }
  }

  own_ids  = [for account in values(local.accounts) : account.id if account.kind == "own"]
  live_ids = [for account in values(local.accounts) : account.id if account.stage == "live"]

  # Buckets that announce new batches of refunds, and the accounts that hold them.
  batch_buckets = {
    "example-refund-batches-shop"   = "payments"
    "example-refund-batches-ledger" = "finance"
  }

  back_office = "arn:aws:iam::${local.accounts.finance.id}:role/back-office"
  auditor     = "arn:aws:iam::${local.accounts.platform.id}:role/auditor"
}
