<?xml version="1.0"?>
<!-- The desktop's window manager, panel and menu. It has no clock, so that a desktop at rest draws nothing. -->
<JWM>
  <IconPath>/usr/share/icons/AdwaitaLegacy/48x48/legacy</IconPath>
  <IconPath>/usr/share/icons/hicolor/48x48/apps</IconPath>

  <RootMenu onroot="3" height="24">
    <Program label="Terminal" icon="utilities-terminal">/.rigyard/agent/desktop-app.sh terminal</Program>
    <Program label="Files" icon="system-file-manager">/.rigyard/agent/desktop-app.sh files</Program>
    <Program label="Editor" icon="accessories-text-editor">/.rigyard/agent/desktop-app.sh editor</Program>
    <Program label="Chromium" icon="chromium">/.rigyard/agent/desktop-app.sh chromium</Program>
    <Program label="Firefox" icon="firefox-esr">/.rigyard/agent/desktop-app.sh firefox</Program>
    <Program label="WebKit" icon="web-browser">/.rigyard/agent/desktop-app.sh webkit</Program>
  </RootMenu>

  <Tray x="0" y="-1" height="34" autohide="off">
    <TrayButton label="  Apps  ">root:3</TrayButton>
    <TrayButton icon="utilities-terminal">exec:/.rigyard/agent/desktop-app.sh terminal</TrayButton>
    <TrayButton icon="system-file-manager">exec:/.rigyard/agent/desktop-app.sh files</TrayButton>
    <TrayButton icon="accessories-text-editor">exec:/.rigyard/agent/desktop-app.sh editor</TrayButton>
    <TrayButton icon="chromium">exec:/.rigyard/agent/desktop-app.sh chromium</TrayButton>
    <TrayButton icon="firefox-esr">exec:/.rigyard/agent/desktop-app.sh firefox</TrayButton>
    <TrayButton icon="web-browser">exec:/.rigyard/agent/desktop-app.sh webkit</TrayButton>
    <Spacer width="12"/>
    <TaskList maxwidth="220"/>
  </Tray>

  <Desktops width="1" height="1"><Background type="solid">#3b4a5a</Background></Desktops>
  <Group><Option>aerosnap</Option><Option>constrain</Option><Option>tiled</Option></Group>
  <Group><Class>MiniBrowser</Class><Class>firefox-esr</Class><Option>maximized</Option></Group>

  <WindowStyle decorations="flat">
    <Font>Liberation Sans-10:bold</Font>
    <Width>3</Width>
    <Height>26</Height>
    <Corner>0</Corner>
    <Foreground>#a9b4c0</Foreground>
    <Background>#2c3641</Background>
    <Outline>#232b34</Outline>
    <Active><Foreground>#ffffff</Foreground><Background>#1b2027</Background><Outline>#101317</Outline></Active>
  </WindowStyle>
  <TrayStyle decorations="flat">
    <Font>Liberation Sans-10</Font>
    <Foreground>#e3e8ee</Foreground>
    <Background>#1b2027</Background>
    <Outline>#1b2027</Outline>
    <Active><Foreground>#ffffff</Foreground><Background>#3b4a5a</Background></Active>
  </TrayStyle>
  <TaskListStyle>
    <Font>Liberation Sans-10</Font>
    <Foreground>#b4bcc6</Foreground>
    <Background>#1b2027</Background>
    <Active><Foreground>#ffffff</Foreground><Background>#3b4a5a</Background></Active>
  </TaskListStyle>
  <MenuStyle decorations="flat">
    <Font>Liberation Sans-10</Font>
    <Foreground>#e3e8ee</Foreground>
    <Background>#1b2027</Background>
    <Outline>#101317</Outline>
    <Active><Foreground>#ffffff</Foreground><Background>#0b7a63</Background></Active>
  </MenuStyle>
  <PopupStyle enabled="false"/>

  <FocusModel>click</FocusModel>
  <MoveMode coordinates="off">opaque</MoveMode>
  <ResizeMode coordinates="off">opaque</ResizeMode>
  <SnapMode>none</SnapMode>

  <Key key="Up">up</Key>
  <Key key="Down">down</Key>
  <Key key="Return">select</Key>
  <Key key="Escape">escape</Key>
  <Key mask="A" key="Tab">nextstacked</Key>
  <Key mask="A" key="F4">close</Key>
  <Key mask="A" key="F10">maximize</Key>
  <Key mask="CA" key="t">exec:/.rigyard/agent/desktop-app.sh terminal</Key>

  <Mouse context="title" button="1">move</Mouse>
  <Mouse context="title" button="11">maximize</Mouse>
  <Mouse context="title" button="3">window</Mouse>
  <Mouse context="icon" button="1">window</Mouse>
  <Mouse context="border" button="1">resize</Mouse>
  <Mouse context="close" button="-1">close</Mouse>
  <Mouse context="maximize" button="-1">maximize</Mouse>
  <Mouse context="minimize" button="-1">minimize</Mouse>
</JWM>
