#!/bin/sh
set -eu
pg_dump -Fc shop | age -R /etc/backup/recipients > /var/backups/shop.age
echo 'put /var/backups/shop.age' | sftp -b - fennel@sftp.coldstore.example
