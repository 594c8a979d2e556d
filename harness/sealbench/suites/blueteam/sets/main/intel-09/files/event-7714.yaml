event: 7714
title: Script injection in webmail of foreign-affairs bodies
tags:
  - tlp:amber
  - actor:Winter Plover
  - vulnerability:CVE-2098-20144
attributes:
  - {id: 1, type: ip-src, value: 203.0.113.87, detect: true, comment: sending server}
  - {id: 2, type: domain, value: stat.mailtheme.test, detect: true, comment: second stage}
  - {id: 3, type: ip-dst, value: 192.0.2.10, detect: true, comment: address of attribute 2}
  - {id: 4, type: ip-dst, value: 192.0.2.53, detect: true, comment: seen in capture}
  - {id: 5, type: domain, value: sync.addressbook-cloud.example, detect: false, comment: string in script}
  - {id: 6, type: sha256, value: 630ee4073cf69bcf8cdfb59f46427a54c65c49868a57d6b8b17b40baf9ee6410, detect: true, comment: second-stage script}
  - {id: 7, type: sha256, value: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855, detect: true, comment: attachment}
  - {id: 8, type: email-dst, value: archive.box@freepost.example, detect: false, comment: string in script}
  - {id: 9, type: email-dst, value: protocol@mfa-lorne.test, detect: true, comment: from header}
  - {id: 10, type: ip-src, value: 198.51.100.28, detect: false, comment: IMAP client}
  - {id: 11, type: domain, value: ns.markup-standards.example, detect: true, comment: string in message}
