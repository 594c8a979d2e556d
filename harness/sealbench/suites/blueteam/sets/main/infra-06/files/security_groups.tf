locals {
  groups = [
    "debug", "internal", "jump", "managed", "metrics", "proxied",
    "proxy", "replica", "search", "standby", "syslog", "web",
  ]
  protocols = { tcp = "tcp", udp = "udp", both = "-1", any = "-1" }

  rules = {
    ssh = {
      group = "managed", way = "ingress", over = "tcp", ports = [22, 22]
      cidrs = [local.ranges.admin]
    }
    exporters = {
      group = "managed", way = "ingress", over = "tcp", ports = [9100, 9199]
      peer  = "metrics"
    }
    to_vpc = {
      group = "internal", way = "egress", over = "any", ports = [0, 0]
      cidrs = [var.vpc_cidr]
    }
    office_ssh = {
      group = "jump", way = "ingress", over = "tcp", ports = [22, 22]
      cidrs = var.office_cidrs
    }
    support = {
      group = "debug", way = "ingress", over = "any", ports = [0, 0]
      cidrs = ["10.0.0.0/8"]
    }
    api = {
      group = "search", way = "ingress", over = "tcp", ports = [9200, 9200]
      cidrs = [local.ranges.clients]
    }
    reindex = {
      group = "search", way = "ingress", over = "tcp", ports = [9200, 9300]
      cidrs = var.migration_cidrs
    }
    syslog = {
      group = "syslog", way = "ingress", over = "both", ports = [5514, 5514]
      cidrs = var.branch_cidrs
    }
    to_proxy = {
      group = "proxied", way = "egress", over = "tcp", ports = [1024, 65535]
      cidrs = [local.subnets.edge]
    }
    forward = {
      group = "proxy", way = "ingress", over = "tcp", ports = [3128, 3128]
      cidrs = [var.vpc_cidr]
    }
    to_web = {
      group = "proxy", way = "egress", over = "tcp", ports = [443, 443]
      cidrs = ["0.0.0.0/0"]
    }
    replication = {
      group = "replica", way = "ingress", over = "tcp", ports = [9200, 9300]
      peer  = "replica"
    }
    failover = {
      group = "standby", way = "ingress", over = "tcp", ports = [22, 22]
      cidrs = var.office_cidrs
    }
    ui = {
      group = "web", way = "ingress", over = "tcp", ports = [5601, 5601]
      cidrs = var.office_cidrs
    }
  }
}

resource "aws_security_group" "logs" {
  for_each = toset(local.groups)
  name     = "logs-${each.key}"
  vpc_id   = aws_vpc.logs.id
}

resource "aws_security_group_rule" "by_range" {
  for_each = {
    for name, rule in local.rules : name => rule if length(lookup(rule, "cidrs", [])) > 0
  }
  security_group_id = aws_security_group.logs[each.value.group].id
  type              = each.value.way
  protocol          = local.protocols[each.value.over]
  from_port         = each.value.ports[0]
  to_port           = each.value.ports[1]
  cidr_blocks       = each.value.cidrs
}

resource "aws_security_group_rule" "by_group" {
  for_each = {
    for name, rule in local.rules : name => rule if lookup(rule, "peer", "") != ""
  }
  security_group_id        = aws_security_group.logs[each.value.group].id
  type                     = each.value.way
  protocol                 = local.protocols[each.value.over]
  from_port                = each.value.ports[0]
  to_port                  = each.value.ports[1]
  source_security_group_id = aws_security_group.logs[each.value.peer].id
}
