"""A chapter's tables and its computed sentences. Each public function takes the findings."""
