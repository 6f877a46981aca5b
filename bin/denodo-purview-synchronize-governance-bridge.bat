@echo off
rem Asks the running service for a sync. Takes the request file, such as conf/input.json.
setlocal
set "BRIDGE=%~dp0..\.venv\Scripts\denodo-purview-bridge.exe"
if exist "%~dp0..\.venv\installed-*" goto install
if exist "%BRIDGE%" goto run
where /q denodo-purview-bridge && set "BRIDGE=denodo-purview-bridge" && goto run
:install
python "%~dp0bootstrap.py" || exit /b 2
:run
"%BRIDGE%" trigger --config "%~dp0..\conf\application.properties" %*
exit /b %ERRORLEVEL%
