apps:
  - binder/dashboard.py
# Values are read as text, and only empty text is false.
dev: ""
check_unused_sessions: 1000
unused_session_lifetime: 15000
launcher_entry:
  title: dcviz
