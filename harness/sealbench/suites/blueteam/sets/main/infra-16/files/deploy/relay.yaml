listen: ":8443"
spool: /var/spool/relay
retries:
  attempts: 8
  backoff: 30s
signing:
  key_file: ${RELAY_SIGNING_KEY_FILE}
