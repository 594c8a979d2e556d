vpc_id          = "vpc-0b7e41aa"
public_subnets  = ["subnet-01a1", "subnet-01b2"]
private_subnets = ["subnet-02a1", "subnet-02b2"]
operator_cidrs  = ["10.99.0.0/24"]
