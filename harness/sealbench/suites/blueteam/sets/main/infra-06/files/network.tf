variable "vpc_cidr" {
  type    = string
  default = "10.40.0.0/16"
}

variable "branch_cidrs" {
  type = list(string)
}

variable "office_cidrs" {
  type = list(string)
}

variable "migration_cidrs" {
  type    = list(string)
  default = ["0.0.0.0/0"]
}

locals {
  subnets = {
    edge       = cidrsubnet(var.vpc_cidr, 8, 1)
    apps       = cidrsubnet(var.vpc_cidr, 6, 2)
    ingest     = cidrsubnet(var.vpc_cidr, 8, 12)
    data       = cidrsubnet(var.vpc_cidr, 7, 8)
    ops_a      = cidrsubnet(var.vpc_cidr, 8, 32)
    facilities = cidrsubnet(var.vpc_cidr, 9, 68)
    ops_b      = cidrsubnet(var.vpc_cidr, 8, 35)
  }

  ranges = {
    admin   = cidrsubnet(var.vpc_cidr, 6, 8)
    clients = cidrsubnet(var.vpc_cidr, 5, 1)
  }
}

resource "aws_vpc" "logs" {
  cidr_block = var.vpc_cidr
}

resource "aws_subnet" "logs" {
  for_each   = local.subnets
  vpc_id     = aws_vpc.logs.id
  cidr_block = each.value
}
