vpc_id    = "vpc-07c2d9e1"
subnet_id = "subnet-0d41"

partners = {
  harbour-freight = ["203.0.113.16/29"]
  northern-mills  = ["192.0.2.40/32", "192.0.2.41/32"]
}

listeners = {
  ssh = {
    port = 22
    ipv4 = ["198.51.100.0/26"]
    ipv6 = ["2001:db8:10::/48"]
  }
  portal = {
    port = 443
    ipv4 = ["0.0.0.0/0"]
    ipv6 = ["::/0"]
  }
  console = {
    port = 8443
    ipv4 = ["198.51.100.0/26"]
    ipv6 = []
  }
}
