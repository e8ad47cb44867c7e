# CPack runs this on the staged files, to put a few where Debian looks for them.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(COPY_FILE ${share}/doc/railyard/LICENSE ${share}/doc/railyard/copyright)
if(EXISTS ${share}/zsh) # a cross build has no completions and no manual page
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  execute_process(COMMAND gzip -9n ${share}/man/man1/railyard.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
