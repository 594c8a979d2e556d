variable "vpc_id" {
  type    = string
  default = "vpc-0a1b2c3d"
}

variable "ami" {
  type    = string
  default = "ami-0a1b2c3d"
}

resource "aws_instance" "search" {
  ami                    = var.ami
  instance_type          = "r7g.xlarge"
  private_ip             = "10.20.8.10"
  vpc_security_group_ids = [aws_security_group.search.id, aws_security_group.managed.id]

  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_instance" "dashboard" {
  ami                    = var.ami
  instance_type          = "t4g.medium"
  private_ip             = "10.20.4.21"
  vpc_security_group_ids = [aws_security_group.dashboard.id, aws_security_group.managed.id]
}

resource "aws_instance" "bastion" {
  ami                    = var.ami
  instance_type          = "t4g.nano"
  private_ip             = "10.20.0.5"
  vpc_security_group_ids = [aws_security_group.bastion.id]
}
