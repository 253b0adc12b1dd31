"""From a response to its reasoning, its code, and the libraries that the code uses.

1. `messages` finds the assistant's turns, with `api_results`, `rendered_chats` and `stop_reasons`.
2. `answer` sets the reasoning apart, with `reasoning`, `reasoning_styles` and `quoted_text`.
3. `blocks` finds the code, with `marks`, `fences` and `unfenced`. Each block becomes a `Source`,
   which `syntax` parses within fixed limits. `patches` adds a block for each file of a diff.
4. `libraries_used` runs `lure_hf.analysis` on the blocks. It tells libraries from the project's
   own modules with `origins`, `files` and `own_code`.

`response` gives users all of that as plain data.
"""
