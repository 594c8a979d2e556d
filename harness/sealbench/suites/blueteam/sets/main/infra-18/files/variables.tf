variable "vpc_id" {
  type = string
}

variable "subnet_id" {
  type = string
}

variable "partners" {
  type = map(list(string))
}

variable "listeners" {
  description = "Ports other than SFTP, and who may use them"

  type = map(object({
    port = number
    ipv4 = list(string)
    ipv6 = list(string)
  }))
}
