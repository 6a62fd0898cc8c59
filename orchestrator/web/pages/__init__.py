"""The JSON behind the dashboard, with a module for each page. `server.py` lists them."""
