"""For plugin authors: a package to start from, checks of the contract, and scores."""
