"""What every layer needs: kernels, threads, seeds, errors, arguments and files."""
