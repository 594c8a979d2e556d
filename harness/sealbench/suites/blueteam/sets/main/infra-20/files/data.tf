variable "vpn_cidrs" {
  type    = list(string)
  default = ["198.51.100.0/28"]
}

variable "call_centre_cidrs" {
  type    = list(string)
  default = ["203.0.113.64/27"]
}

resource "aws_dynamodb_table" "customers" {
  name         = "customers"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_dynamodb_table" "cards" {
  name         = "customers-cards"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

# Keys, as the ticket system writes them. Ticket numbers have eight digits.
#   tickets/<number>/thread.json
#   tickets/<number>/files/<uuid>
#   tickets/<number>/counsel/thread.json
#   tickets/<number>/counsel/files/<uuid>
#   macros/<name>.json
resource "aws_s3_bucket" "tickets" {
  bucket = "example-tickets"
}
