variable "vpc_id" {
  type = string
}

variable "public_subnets" {
  type = list(string)
}

variable "private_subnets" {
  type = list(string)
}

variable "operator_cidrs" {
  description = "Networks from which operators reach the database"
  type        = list(string)
  default     = []
}

variable "expose_app_directly" {
  description = "For load tests that bypass the load balancer"
  type        = bool
  default     = false
}
