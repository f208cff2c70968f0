"""The tables that field work leaves: referrals, visits and traceroutes."""
