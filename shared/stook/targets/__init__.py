"""What the loader, the fetcher and the app all need to know about the project's targets."""
