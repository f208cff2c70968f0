"""Array programs that know nothing of labels, designs or statistics."""
