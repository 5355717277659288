"""SPARQL servers and VIVO, for the targets that write to them and the fetchers that read them."""
