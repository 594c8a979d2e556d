locals {
  branch_networks = ["10.64.0.0/12"]

  ports = {
    http   = 9200
    syslog = 5514
    ssh    = 22
  }
}

resource "aws_security_group" "search" {
  name   = "log-search"
  vpc_id = var.vpc_id
}

resource "aws_security_group" "dashboard" {
  name   = "log-dashboard"
  vpc_id = var.vpc_id
}

resource "aws_security_group" "bastion" {
  name   = "bastion"
  vpc_id = var.vpc_id
}

resource "aws_security_group" "managed" {
  name   = "managed-host"
  vpc_id = var.vpc_id
}

resource "aws_security_group_rule" "search_peers" {
  type              = "ingress"
  security_group_id = aws_security_group.search.id
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  self              = true
}

resource "aws_security_group_rule" "search_http" {
  type                     = "ingress"
  security_group_id        = aws_security_group.search.id
  protocol                 = "tcp"
  from_port                = local.ports.http
  to_port                  = local.ports.http
  source_security_group_id = aws_security_group.dashboard.id
}

resource "aws_security_group_rule" "search_syslog" {
  description       = "Syslog from branch devices, TCP and UDP"
  type              = "ingress"
  security_group_id = aws_security_group.search.id
  protocol          = "all"
  from_port         = local.ports.syslog
  to_port           = local.ports.syslog
  cidr_blocks       = local.branch_networks
}

resource "aws_security_group_rule" "managed_ssh" {
  type                     = "ingress"
  security_group_id        = aws_security_group.managed.id
  protocol                 = "6"
  from_port                = local.ports.ssh
  to_port                  = local.ports.ssh
  source_security_group_id = aws_security_group.bastion.id
}

resource "aws_security_group_rule" "outbound" {
  for_each = {
    managed = aws_security_group.managed.id
    bastion = aws_security_group.bastion.id
  }

  type              = "egress"
  security_group_id = each.value
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}
