<?xml version="1.0" encoding="UTF-8"?>
<!-- For WinSW. Keep it beside winsw.exe, whose folder is %BASE%. See docs/deployment.md. -->
<service>
  <id>DenodoPurviewBridge</id>
  <name>Denodo to Microsoft Purview bridge</name>
  <description>Keeps Microsoft Purview's catalog in step with a Denodo server.</description>
  <executable>%BASE%\venv\Scripts\denodo-purview-bridge.exe</executable>
  <arguments>serve --config "%BASE%\conf\application.properties"</arguments>
  <env name="BRIDGE_STATE_DIR" value="%BASE%\var"/>
  <env name="CREDENTIALS_DIRECTORY" value="%BASE%"/>
  <env name="PYTHONUNBUFFERED" value="1"/>
  <env name="PYTHONUTF8" value="1"/>
  <startmode>Automatic</startmode>
  <!-- The main process gives a running sync 25 seconds. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>35 sec</stoptimeout>
  <onfailure action="restart" delay="60 sec"/>
  <logpath>%BASE%\var\log</logpath>
  <log mode="roll-by-size">
    <sizeThreshold>10240</sizeThreshold>
    <keepFiles>7</keepFiles>
  </log>
</service>
