from lure_hf.cli import main

if __name__ == "__main__":
    main()
