# The analysis of pay-gap.yaml, written up in the author's own words. The text is in pay-audit.md.
extends: pay-gap.yaml
title: Pay audit
report:
  body: pay-audit.md
  appendix: separate
