data "aws_caller_identity" "current" {}

locals {
  ecs = "arn:aws:ecs:eu-west-1:${data.aws_caller_identity.current.account_id}"
}

resource "aws_iam_role" "plan" {
  name               = "github-plan"
  assume_role_policy = data.aws_iam_policy_document.trust["plan"].json
}

resource "aws_iam_role_policy" "plan" {
  role = aws_iam_role.plan.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["ecs:DescribeServices", "ecs:ListServices", "elasticloadbalancing:Describe*"]
      Resource = "*"
    }]
  })
}

resource "aws_iam_role" "deploy" {
  name                 = "github-deploy"
  max_session_duration = 3600
  assume_role_policy   = data.aws_iam_policy_document.trust["deploy"].json
}

resource "aws_iam_role_policy" "deploy" {
  role = aws_iam_role.deploy.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["ecs:UpdateService", "ecs:DescribeServices"]
      Resource = "${local.ecs}:service/production/platform"
    }]
  })
}
