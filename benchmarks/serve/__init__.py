"""How `searchbot serve` stands up to many clients while the index changes."""
