"""What code review and infrastructure review share: findings, edits, score and proof."""
