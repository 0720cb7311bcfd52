"""The figures. Each public function takes the findings and yields the plots that apply."""
