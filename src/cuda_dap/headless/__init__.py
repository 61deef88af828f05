"""`cuda-dap run`: an ordinary DAP client of our own server, which prints what an editor would show."""
