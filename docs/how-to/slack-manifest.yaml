# Paste this at https://api.slack.com/apps > Create New App > From a manifest. See slack.md.
display_information:
  name: Floorkeeper
  description: Several bots in one channel. The right one answers, or none does.
features:
  bot_user:
    display_name: floorkeeper
    always_online: true
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /floor
      description: Ask why a bot spoke, list the bots, or steer them
      usage_hint: help
      should_escape: true
  shortcuts:
    - name: Why this answer?
      type: message
      callback_id: floor_why
      description: Explain why a bot answered, or why none did
    - name: Correct the hub
      type: message
      callback_id: floor_correct
      description: Say which bot should have answered (admins)
oauth_config:
  scopes:
    bot:
      - chat:write
      - chat:write.customize
      - channels:history
      - groups:history
      - im:history
      - im:read
      - users:read
      - commands
      - channels:read
      - groups:read
      - reactions:read
      - reactions:write
      - files:read
      - files:write
      - im:write
      - usergroups:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  org_deploy_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - message.channels
      - message.groups
      - message.im
      - channel_deleted
      - group_deleted
      - channel_id_changed
      - reaction_added
      - reaction_removed
