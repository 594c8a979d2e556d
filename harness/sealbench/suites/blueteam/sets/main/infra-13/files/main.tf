resource "aws_security_group" "lb" {
  name   = "booking-lb"
  vpc_id = var.vpc_id

  dynamic "ingress" {
    for_each = [80, 443]
    content {
      protocol         = "tcp"
      from_port        = ingress.value
      to_port          = ingress.value
      cidr_blocks      = ["0.0.0.0/0"]
      ipv6_cidr_blocks = ["::/0"]
    }
  }

  egress {
    protocol        = "tcp"
    from_port       = 8080
    to_port         = 8081
    security_groups = [aws_security_group.app.id]
  }
}

resource "aws_security_group" "app" {
  name   = "booking-app"
  vpc_id = var.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "app_from_lb" {
  security_group_id            = aws_security_group.app.id
  referenced_security_group_id = aws_security_group.lb.id
  ip_protocol                  = "tcp"
  from_port                    = 8080
  to_port                      = 8081
}

resource "aws_vpc_security_group_ingress_rule" "app_direct" {
  count = var.expose_app_directly ? 1 : 0

  security_group_id = aws_security_group.app.id
  cidr_ipv4         = "10.0.0.0/8"
  ip_protocol       = "tcp"
  from_port         = 8080
  to_port           = 8080
}

resource "aws_vpc_security_group_egress_rule" "app_https" {
  security_group_id = aws_security_group.app.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}

resource "aws_vpc_security_group_egress_rule" "app_to_db" {
  security_group_id            = aws_security_group.app.id
  referenced_security_group_id = aws_security_group.db.id
  ip_protocol                  = "tcp"
  from_port                    = 5432
  to_port                      = 5432
}

resource "aws_security_group" "db" {
  name   = "booking-db"
  vpc_id = var.vpc_id

  ingress {
    protocol        = "tcp"
    from_port       = 5432
    to_port         = 5432
    security_groups = [aws_security_group.app.id]
    cidr_blocks     = var.operator_cidrs
  }
}

resource "aws_lb" "site" {
  name            = "booking"
  internal        = false
  ip_address_type = "dualstack"
  subnets         = var.public_subnets
  security_groups = [aws_security_group.lb.id]
}

resource "aws_ecs_service" "app" {
  name            = "booking"
  cluster         = "production"
  task_definition = "booking"
  desired_count   = 4

  network_configuration {
    subnets         = var.private_subnets
    security_groups = [aws_security_group.app.id]
  }
}

resource "aws_db_instance" "main" {
  identifier                  = "booking"
  engine                      = "postgres"
  instance_class              = "db.m7g.large"
  allocated_storage           = 200
  storage_encrypted           = true
  username                    = "booking"
  manage_master_user_password = true
  db_subnet_group_name        = "private"
  vpc_security_group_ids      = [aws_security_group.db.id]
}
