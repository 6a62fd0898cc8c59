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
oauth_config:
  scopes:
    bot:
      - chat:write
      - chat:write.customize
      - channels:history
      - groups:history
      - im:history
      - users:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  org_deploy_enabled: false
  event_subscriptions:
    bot_events:
      - message.channels
      - message.groups
      - message.im
