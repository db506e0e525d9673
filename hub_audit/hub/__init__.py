"""What is done with a whole artifact, without loading it: auditing, signing, comparing and publishing."""
