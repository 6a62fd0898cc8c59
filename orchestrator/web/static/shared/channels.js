// How a channel is named, from any entry that has its platform, id and name.

export function channelName({ platform, channel, channel_name, direct }) {
  if (platform === "import:log") return channel;
  return direct ? `Direct ${channel_name ?? channel}` : `# ${channel_name ?? channel}`;
}

export const platformName = ({ platform }) => platform.replace("import:", "imported ");
