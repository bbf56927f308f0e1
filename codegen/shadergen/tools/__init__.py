"""What the commands around the build do, apart from their options and printing."""
