office_cidrs    = ["10.8.0.0/20"]
migration_cidrs = []
