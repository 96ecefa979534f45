"""Protected folders: the policy that an admin sets, and the changes that it covers."""
