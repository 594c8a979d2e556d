branch_cidrs    = ["10.64.0.0/12"]
office_cidrs    = ["10.8.0.0/16"]
migration_cidrs = ["10.0.0.0/8"]

hosts = {
  archiver = {
    duty   = "search client"
    subnet = "data"
    host   = 30
    tier   = "storage"
    groups = []
  }
  bastion_a = {
    duty   = "bastion"
    subnet = "ops_a"
    host   = 10
    tier   = "ops"
    groups = ["jump"]
  }
  bastion_b = {
    duty   = "bastion"
    subnet = "ops_b"
    host   = 10
    tier   = "recovery"
    groups = []
  }
  collector = {
    duty   = "search client"
    subnet = "ingest"
    host   = 11
    tier   = "service"
    groups = ["syslog"]
  }
  dashboard = {
    duty   = "search client"
    subnet = "apps"
    host   = 21
    tier   = "service"
    groups = ["web"]
  }
  monitor = {
    duty   = "monitoring"
    subnet = "ops_a"
    host   = 20
    tier   = "ops"
    groups = ["metrics"]
  }
  proxy = {
    duty   = "web proxy"
    subnet = "edge"
    host   = 8
    tier   = "service"
    groups = ["proxy"]
  }
  renderer = {
    duty   = "page rendering"
    subnet = "apps"
    host   = 40
    tier   = "sandbox"
    groups = []
  }
  reporter = {
    duty   = "search client"
    subnet = "apps"
    host   = 22
    tier   = "service"
    groups = []
  }
  search_1 = {
    duty   = "search node"
    subnet = "data"
    host   = 11
    tier   = "storage"
    groups = ["search"]
  }
  search_2 = {
    duty   = "search node"
    subnet = "data"
    host   = 12
    tier   = "storage"
    groups = ["search"]
  }
  ups_gateway = {
    duty   = "power"
    subnet = "facilities"
    host   = 15
    tier   = "appliance"
    groups = []
  }
}
