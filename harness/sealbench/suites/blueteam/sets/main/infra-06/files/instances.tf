variable "hosts" {
  type = map(object({
    duty   = string
    subnet = string
    host   = number
    tier   = string
    groups = list(string)
  }))
}

locals {
  standard = ["managed", "internal"]
  tiers = {
    appliance = local.standard
    ops       = local.standard
    recovery  = concat(local.standard, ["standby"])
    sandbox   = ["managed", "proxied"]
    service   = local.standard
    storage   = concat(local.standard, ["replica"])
  }
}

resource "aws_instance" "host" {
  for_each      = var.hosts
  ami           = "ami-00000000000000000"
  instance_type = "m7i.large"
  subnet_id     = aws_subnet.logs[each.value.subnet].id
  private_ip    = cidrhost(local.subnets[each.value.subnet], each.value.host)
  tags          = { Name = each.key, Duty = each.value.duty }

  vpc_security_group_ids = [
    for name in concat(local.tiers[each.value.tier], each.value.groups) :
    aws_security_group.logs[name].id
  ]
}
