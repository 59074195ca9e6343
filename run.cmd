@echo off
rem ./run for Windows, as in: .\run sample framebuffers, or .\run test. PYTHON chooses the interpreter.
setlocal
if not defined PYTHON where /q py && set "PYTHON=py"
if not defined PYTHON set "PYTHON=python"
"%PYTHON%" "%~dp0scripts\run.py" %*
exit /b %ERRORLEVEL%
