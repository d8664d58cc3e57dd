"""Turn what an earlier release stored into today's form, as it is read. Nothing else knows an older form."""
